"""What leaves for the referrer and the PACS: key images, a report, and measurements."""
