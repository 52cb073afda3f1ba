FROM node:24-bookworm-slim AS build
WORKDIR /opt/muster
COPY . .
# The checkout may have been made with CRLF.
RUN grep -rlIZ '' . | xargs -0 sed -i 's/\r$//'
RUN npm ci --ignore-scripts && npm run build
# With scripts, `prepare` would install the dev dependencies again in order to build.
RUN npm ci --omit=dev --ignore-scripts
# Or under a umask that shuts the image's user out.
RUN chmod -R a+rX .

# For deploy/compose/scale.yml.
FROM haproxy:2.8 AS balancer
COPY --from=build /opt/muster/deploy/compose/haproxy.cfg /usr/local/etc/haproxy/haproxy.cfg

FROM node:24-bookworm-slim
# The agent's flock, mkfifo, cat and sleep are part of every Debian.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends tini \
  && rm -rf /var/lib/apt/lists/*
# A new volume takes the owner and mode of the folder that it is mounted on, and is root's if there is none.
# Redis has a user of its own, and must be able to enter redis-secret.
RUN useradd --uid 10001 --user-group --create-home muster \
  && install -d -o muster -g muster -m 700 \
    /var/lib/muster \
    /var/lib/muster/automation \
    /var/lib/muster/context \
    /var/lib/muster/file \
    /var/lib/muster/job-result \
    /var/lib/muster/publisher \
    /var/lib/muster-agents \
    /var/lib/muster-join \
  && install -d -o muster -g muster -m 755 /var/lib/redis-secret
WORKDIR /opt/muster
COPY --from=build /opt/muster/node_modules node_modules
COPY --from=build /opt/muster/dist dist
COPY --from=build /opt/muster/package.json /opt/muster/LICENSE ./
COPY --from=build /opt/muster/proto proto
COPY --from=build /opt/muster/deploy deploy
RUN ln -s /opt/muster/dist/muster.js /usr/local/bin/muster

USER 10001:10001
ENV MUSTER_DIR=/var/lib/muster
EXPOSE 7440 7443
# What a command leaves behind becomes a child of PID 1, and Node would never reap it.
ENTRYPOINT ["tini", "--"]
CMD ["muster", "--help"]
