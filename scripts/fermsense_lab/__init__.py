"""The offline toolkit: trains, evaluates and rolls out the models that the daemon scores with."""
