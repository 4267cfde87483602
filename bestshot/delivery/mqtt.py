"""Publishes each event and its face to an MQTT 5 broker, and announces the cameras to Home Assistant."""

import json
import queue
import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from bestshot.config.addresses import Address
from bestshot.config.site import Mqtt
from bestshot.core.errors import require
from bestshot.core.text import slug
from bestshot.delivery.sender import Deferred, Rejected, Unreachable
from bestshot.store.records import Record

_TIMEOUT = 10
_FOR_GOOD = {"Packet too large", "Payload format invalid", "Topic name invalid"}


def topic_name(source: str) -> str:
    """A plain name stays as it is. Any other gets a checksum, so that two names never share a topic."""
    return source if slug(source) == source else f"{slug(source)}-{zlib.crc32(source.encode()):08x}"


class MqttReceiver:
    name = "mqtt"

    def __init__(self, settings: Mqtt, cameras: Sequence[str]) -> None:
        paho = require("paho.mqtt.client", "mqtt")
        self._settings, self._cameras = settings, cameras
        self._address = address = Address.parse(settings.url.get_secret_value(), ("mqtt", "mqtts"))
        self._status = f"{settings.topic}/status"
        self._answers: queue.SimpleQueue[tuple[int | None, Any]] = queue.SimpleQueue()
        self._connected = threading.Event()
        self._trouble = "cannot connect"
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        if address.user:
            client.username_pw_set(address.user, address.passwords[0])
        if address.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._status, "offline", retain=True)
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish = lambda _client, _data, message, reason, _properties: self._answers.put((message, reason))
        client.connect_async(address.host.strip("[]"), address.port or (8883 if address.scheme == "mqtts" else 1883))
        client.loop_start()

    def send(self, record: Record, image: Callable[[str], bytes]) -> None:
        if not self._connected.wait(2):
            raise Unreachable(f"{self._address.authority}: {self._trouble}")
        topic = f"{self._settings.topic}/{topic_name(record['source'])}"
        # Not retained: a face must not outlive its deletion on the broker.
        self._publish(f"{topic}/face", image(record["face"]))
        self._publish(f"{topic}/event", json.dumps(record).encode())

    def close(self) -> None:
        self._client.publish(self._status, "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _publish(self, topic: str, payload: bytes) -> None:
        if len(topic) + len(payload) + 16 > self._largest:
            raise Rejected("larger than the broker's packet limit")
        message, answered = self._client.publish(topic, payload, qos=1).mid, None
        while answered != message:
            try:
                answered, reason = self._answers.get(timeout=_TIMEOUT)
            except queue.Empty:
                raise Unreachable(f"{self._address.authority}: no answer") from None
            if answered is None and not self._connected.is_set():
                raise Unreachable(f"{self._address.authority}: the connection broke")
        if reason.is_failure:
            raise (Rejected if str(reason) in _FOR_GOOD else Deferred)(f"the broker answered: {reason}")

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._trouble = f"the broker answered: {reason}"
            return
        self._largest = getattr(properties, "MaximumPacketSize", 1 << 28)
        client.publish(self._status, "online", retain=True)
        for camera in self._cameras if self._settings.discovery else ():
            for topic, entity in self._entities(camera).items():
                client.publish(topic, json.dumps(entity), retain=True)
        self._connected.set()

    def _on_disconnect(self, *_details: Any) -> None:
        if self._connected.is_set():
            self._connected.clear()
            self._answers.put((None, None))

    def _entities(self, camera: str) -> dict[str, dict[str, Any]]:
        topic = f"{self._settings.topic}/{topic_name(camera)}"
        device = f"{slug(self._settings.topic)}_{topic_name(camera)}"
        entities = {
            ("image", "face"): {"image_topic": f"{topic}/face", "content_type": "image/jpeg"},
            ("sensor", "quality"): {
                "state_topic": f"{topic}/event",
                "value_template": "{{ value_json.quality | round(0) }}",
                "json_attributes_topic": f"{topic}/event",
            },
        }
        return {
            f"{self._settings.discovery_prefix}/{component}/{device}/{name}/config": entity
            | {"name": name.title(), "unique_id": f"{device}_{name}", "availability_topic": self._status}
            | {"device": {"identifiers": [device], "name": camera, "manufacturer": "bestshot"}}
            for (component, name), entity in entities.items()
        }
