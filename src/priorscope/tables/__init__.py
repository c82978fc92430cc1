"""Users' data: tables as people save them, and frames in memory."""
