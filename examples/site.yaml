# bestshot run --config site.yaml
# Settings at the top hold for every camera, and a camera may override them. Paths count from this file's folder.
output: /var/lib/bestshot
min_face: 40
timezone: Europe/Berlin

cameras:
  front door:
    url: rtsp://admin@door.example:554/stream1
    substream: rtsp://admin@door.example:554/stream2
    password: ${DOOR_PASSWORD}
    zones:
      exclude:                      # the pavement: no shots from it, and black in every image
        - [[0, 0], [0.3, 0], [0.3, 1], [0, 1]]
  lobby:
    url: rtsp://viewer:${LOBBY_PASSWORD}@lobby.example/main
    min_face: 28
    top: 3

webhook:
  url: https://hooks.example/faces
  headers:
    Authorization: Bearer ${WEBHOOK_TOKEN}

mqtt:
  url: mqtt://bestshot:${MQTT_PASSWORD}@broker.example
  events: [final]

retention:
  days: 30
  gigabytes: 50

metrics:
  port: 9470
