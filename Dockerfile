# One image for routers, runners, the gateway and the console. It holds the skills in skills/.
FROM node:24-bookworm-slim AS build
WORKDIR /app

COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund

COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
WORKDIR /app

# For skills: git_commit_log needs the first, and those in Python the second.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends git python3 ca-certificates \
  && rm -rf /var/lib/apt/lists/*

COPY --from=build /app/node_modules node_modules
COPY --from=build /app/package.json package.json
COPY --from=build /app/dist dist
COPY --from=build /app/python python
COPY --from=build /app/deploy/make-keys.sh deploy/make-keys.sh
COPY --from=build /app/skills skills

# A new volume takes its owner from the folder that it is first mounted on.
RUN ln -s /app/dist/cli/main.js /usr/local/bin/skillmesh \
  && install -d -o node -g node /keys/server /keys/router /keys/runner /keys/console /keys/gateway

USER node
CMD ["skillmesh", "--help"]
