# One worker, on a machine with an Intel GPU.
name: farm-worker

services:
  worker:
    build: {context: .., dockerfile: docker/Dockerfile, target: worker}
    restart: unless-stopped
    init: true
    # To take jobs with `network: true` or `indexes`, add --network or --indexes to the image's command.
    environment:
      FARM_URL: ${FARM_URL:?the address of the coordinator}
      FARM_TOKEN: ${FARM_TOKEN:?from farm token create NAME --role worker}
    devices: ["/dev/dri:/dev/dri"]
    group_add: ["${RENDER_GID:?from stat -c %g /dev/dri/renderD128}"]
    # Docker's defaults forbid the namespaces and the /proc that bubblewrap makes for each attempt.
    # Without this line, farm uses Landlock instead.
    security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]
    volumes: ["worker:/var/lib/farm"]

volumes:
  worker:
