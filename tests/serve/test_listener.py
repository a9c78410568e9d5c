import socket

from gateway.serve.listener import listen


def test_connections_send_small_events_at_once_on_any_event_loop():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
