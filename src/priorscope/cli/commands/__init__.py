"""One function a verb. Importing a module registers its commands."""
