# Put site.yaml in ./config, and the passwords that it names in ./passwords.env. Then: docker compose up --detach
x-common: &common
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  bestshot:
    <<: *common
    env_file: [{path: passwords.env, required: false}]
    volumes: [./config:/config:ro, shots:/shots]
    stop_grace_period: 20s

  # docker compose --profile review up review, which prints the address to open
  review:
    <<: *common
    profiles: [review]
    command: [review, /shots, --host, 0.0.0.0]
    ports: ["127.0.0.1:8470:8470"]
    volumes: [shots:/shots]
    healthcheck: {disable: true}

volumes:
  shots:
