"""PyMC's, Bambi's and NumPyro's distributions as families. A file that imports one is imported late."""
