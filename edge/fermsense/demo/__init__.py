"""`fermsense demo`: the real daemon, a simulated distillery, and a clock that runs fast."""
