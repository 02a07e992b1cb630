"""Mechanical Turk's requester protocol, through boto3."""
