"""A bundle: the folder that holds a trained model and can be moved anywhere."""
