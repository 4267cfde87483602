"""A connection to an MQTT 5 broker that is made again whenever it breaks."""

import threading
from concurrent.futures import Future
from typing import Any

from bestshot.config.addresses import Address
from bestshot.core.errors import require
from bestshot.delivery.sender import Deferred, Rejected, Unreachable

_TIMEOUT = 10
_FOR_GOOD = {"Packet too large", "Payload format invalid", "Topic name invalid"}


class Broker:
    """Each connection has a new client, as paho would send again for ever a message that made the broker hang up."""

    def __init__(self, address: Address, status_topic: str | None, online: bool, retained: dict[str, str]) -> None:
        """The broker sets `status_topic` to offline if we vanish. `retained` is published at each connection."""
        self._paho, self._address = require("paho.mqtt.client", "mqtt"), address
        self._status_topic, self._retained, self._online = status_topic, retained, online
        self._client: Any = None
        self._answers: dict[int, Future[str | None]] = {}
        self._lock, self._connected, self._closed = threading.RLock(), threading.Event(), threading.Event()
        self._trouble, self._largest = "cannot connect", 0
        self._thread = threading.Thread(target=self._keep_connected, name="broker", daemon=True)
        self._thread.start()

    def set_online(self, online: bool) -> None:
        changed, self._online = online != self._online, online
        if changed and self._connected.is_set():
            self._publish_status(self._client)

    def publish(self, topic: str, payload: bytes) -> None:
        """Return once the broker has it."""
        if not self._connected.wait(2):
            raise Unreachable(f"{self._address.authority}: {self._trouble}")
        if len(topic.encode()) + len(payload) + 16 > self._largest:
            raise Rejected("larger than the broker's packet limit")
        answers = self._answers
        number = self._client.publish(topic, payload, qos=1).mid
        try:
            refusal = self._answer_to(answers, number).result(_TIMEOUT)
        except TimeoutError:
            raise Deferred(f"{self._address.authority} gave no answer in {_TIMEOUT} s") from None
        finally:
            answers.pop(number, None)
        if refusal:
            raise (Rejected if refusal in _FOR_GOOD else Deferred)(f"the broker answered: {refusal}")

    def close(self) -> None:
        self.set_online(False)
        self._closed.set()
        if self._connected.is_set():
            self._client.disconnect()
            self._thread.join(0.5)

    def _answer_to(self, answers: dict[int, Future[str | None]], number: int) -> Future[str | None]:
        """The answer may come before the sender knows its message's number."""
        with self._lock:
            return answers.setdefault(number, Future())

    def _keep_connected(self) -> None:
        pause = 0.25
        while not self._closed.is_set():
            self._client, self._answers, ending = self._new_client(), {}, "the connection broke"
            try:
                self._client.connect(self._address.bare_host, self._address.port_number)
                while not (fault := self._client.loop()):
                    pass
                # Mosquitto refuses a message past its message_size_limit with a code that MQTT does not allow there.
                if fault == self._paho.MQTT_ERR_PROTOCOL:
                    ending = "Packet too large"
            except OSError as error:
                self._trouble = error.strerror or "no answer"
            pause = 0.25 if self._connected.is_set() else min(2 * pause, 5)
            self._connected.clear()
            with self._lock:
                unanswered = [answer for answer in self._answers.values() if not answer.done()]
            for answer in unanswered:
                answer.set_result(ending if len(unanswered) == 1 else "the connection broke")
            if connection := self._client.socket():
                connection.close()
            self._closed.wait(pause)

    def _new_client(self) -> Any:
        paho, address = self._paho, self._address
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5, reconnect_on_failure=False)
        if address.user:
            client.username_pw_set(address.user, address.passwords[0])
        if address.scheme == "mqtts":
            client.tls_set()
        if self._status_topic:
            client.will_set(self._status_topic, "offline", retain=True)
        client.on_connect, client.on_publish, client.on_message = self._on_connect, self._on_publish, self._on_message
        client.on_socket_register_write = lambda *_: None  # or each thread that publishes would write to the socket
        return client

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._trouble = f"the broker answered: {reason}"
            return
        self._largest = getattr(properties, "MaximumPacketSize", 1 << 28)
        for topic, payload in self._retained.items():
            client.publish(topic, payload, retain=True)
        if self._status_topic:
            client.subscribe(self._status_topic)
        self._connected.set()
        self._publish_status(client)

    def _on_publish(self, _client: Any, _data: Any, number: int, reason: Any, _properties: Any) -> None:
        self._answer_to(self._answers, number).set_result(str(reason) if reason.is_failure else None)

    def _on_message(self, client: Any, _data: Any, message: Any) -> None:
        """Another run that shares the topic has ended, or the broker has only now missed our last connection."""
        if message.payload == b"offline" and self._online and not message.retain:
            self._publish_status(client)

    def _publish_status(self, client: Any) -> None:
        if self._status_topic:
            client.publish(self._status_topic, "online" if self._online else "offline", retain=True)
