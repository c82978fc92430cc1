"""Any scalar posterior, tabulated on one adaptive mesh."""
