"""Surface vehicles that find and follow submerged targets by acoustic ranges alone."""
