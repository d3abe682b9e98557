"""What a model computes, written once against the ops and on no framework."""
