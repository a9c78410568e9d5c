"""Getting a person's attention: desktop notifications and webhooks."""
