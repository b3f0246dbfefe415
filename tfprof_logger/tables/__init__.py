"""The rows of a profile, their saved form, and the layer and phase of each."""
