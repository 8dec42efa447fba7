"""What storage.py is made of.

describing   a model as JSON, and our own kinds of model back from it
filling      puts what was saved into a model that the user has built again
probes       a few rows and their outputs, which show whether that worked
"""
