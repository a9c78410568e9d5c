"""Moving messages: toward clients and toward upstreams. Nothing here decides anything."""
