"""The kill test for the merge queue, with a person at work in the checkout, and its judge."""
