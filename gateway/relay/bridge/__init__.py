"""Any client on any server: finding the server's era, and bridging where the client's differs."""
