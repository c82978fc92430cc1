"""What a Stan program's text declares, in a fit's terms."""
