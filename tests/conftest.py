import signal

# A run that a shell starts in the background inherits an ignored SIGINT. The tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
