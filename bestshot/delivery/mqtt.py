"""Publishes each event and its face to an MQTT 5 broker, and announces the cameras to Home Assistant."""

import json
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from bestshot.config.addresses import Address
from bestshot.config.site import Mqtt
from bestshot.core.text import slug
from bestshot.delivery.broker import Broker
from bestshot.store.records import Record


def topic_name(source: str) -> str:
    """A plain name stays as it is. Any other gets a checksum, so that two names never share a topic."""
    return source if slug(source) == source else f"{slug(source)}-{zlib.crc32(source.encode()):08x}"


class MqttReceiver:
    name = "mqtt"

    def __init__(self, settings: Mqtt, cameras: Sequence[str], lasting: bool) -> None:
        """Only a `lasting` run holds the shared status. A connection has one will, so each camera has its own."""
        self._settings, self.events = settings, settings.events
        address = Address.parse(settings.url.get_secret_value(), ("mqtt", "mqtts"))
        self._broker = Broker(address, f"{settings.topic}/status" if lasting else None, True, {})
        self._cameras = {
            name: Broker(address, f"{self._topic(name)}/status", False, self._entities(name)) for name in cameras
        }

    def send(self, record: Record, image: Callable[[str], bytes]) -> None:
        # Not retained: a face must not outlive its deletion on the broker.
        self._broker.publish(f"{self._topic(record['source'])}/face", image(record["face"]))
        self._broker.publish(f"{self._topic(record['source'])}/event", json.dumps(record).encode())

    def set_state(self, camera: str, up: bool) -> None:
        self._cameras[camera].set_online(up)

    def close(self) -> None:
        for broker in (*self._cameras.values(), self._broker):
            broker.close()

    def _topic(self, source: str) -> str:
        return f"{self._settings.topic}/{topic_name(source)}"

    def _entities(self, camera: str) -> dict[str, str]:
        topic, device = self._topic(camera), f"{slug(self._settings.topic)}_{topic_name(camera)}"
        entities: dict[tuple[str, str], dict[str, Any]] = {
            ("image", "face"): {"image_topic": f"{topic}/face", "content_type": "image/jpeg"},
            ("sensor", "quality"): {
                "state_topic": f"{topic}/event",
                "value_template": "{{ value_json.quality | round(0) }}",
                "json_attributes_topic": f"{topic}/event",
            },
            ("sensor", "person"): {
                "state_topic": f"{topic}/event",
                "value_template": "{{ value_json.name or 'Stranger' }}",
                "force_update": True,  # or a second visit by one person would be no news
            },
        }
        return {
            f"{self._settings.discovery_prefix}/{component}/{device}/{name}/config": json.dumps(
                entity
                | {"name": name.title(), "unique_id": f"{device}_{name}", "availability_topic": f"{topic}/status"}
                | {"device": {"identifiers": [device], "name": camera, "manufacturer": "bestshot"}}
            )
            for (component, name), entity in entities.items()
            if self._settings.discovery
        }
