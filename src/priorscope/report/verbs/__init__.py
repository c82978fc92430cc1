"""How each kind of result reads and looks. Importing a module registers it."""
