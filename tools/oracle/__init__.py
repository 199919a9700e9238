"""AMD's static simulator for gfx1250, as a judge of any assembly text."""
