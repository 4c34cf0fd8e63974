"""One module per kind of value: its type, its encoding and its decoding. No I/O.

An encoder returns the fields of a `Summary.Value` other than the tag. A decoder takes an `Entry`
and yields typed values.
"""
