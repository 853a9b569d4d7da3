"""Models for the TensorFlow Lite interpreter, written without TensorFlow."""
