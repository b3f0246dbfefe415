"""Programs from SavedModels, MetaGraphDefs and GraphDefs. None of this needs TensorFlow."""
