"""Programs from the graphs, functions and Keras models of a running TensorFlow."""
