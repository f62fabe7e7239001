"""From a study's arrays to one `Rate`.

`responses.py` says what is known of each response, `basis.py` which responses a rate rests on by
each method, and `choice.py` which method and judge give the rate to publish.
"""
