# Replicas that share one recording in PostgreSQL. An agent uses http://callgate:8440/agents/NAME/v1, with its token as
# its API key. Put in your own image, and first:
#   kubectl create secret generic callgate --from-literal=db=postgresql://callgate:PASSWORD@HOST/callgate \
#     --from-literal=redact-key="$(openssl rand -hex 32)"
#   kubectl create secret generic callgate-agents --from-literal=SUPPORT_TOKEN="$(openssl rand -hex 24)" \
#     --from-literal=OPENAI_API_KEY=KEY
apiVersion: v1
kind: ConfigMap
metadata:
  name: callgate-policy
data:
  callgate.yaml: |
    agents:
      support:
        upstream: https://api.openai.com/v1
        policy: policy.yaml
        token_env: SUPPORT_TOKEN
        upstream_key_env: OPENAI_API_KEY
  policy.yaml: |
    version: 1
    tools:
      "refund_*": {sensitive: true}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: callgate
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: callgate}
  template:
    metadata:
      labels: {app: callgate}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9440"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90   # the pause, the grace for streams, and time for the recording to drain
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: callgate}
      containers:
        - name: callgate
          image: registry.example.com/callgate:0.1.0
          envFrom: [{secretRef: {name: callgate-agents}}]   # read at the start, so a new token needs a rollout
          env:
            - {name: CALLGATE_CONFIG, value: /etc/callgate/callgate.yaml}
            - {name: CALLGATE_DB, valueFrom: {secretKeyRef: {name: callgate, key: db}}}
            - {name: CALLGATE_REDACT_KEY, valueFrom: {secretKeyRef: {name: callgate, key: redact-key}}}
            - {name: CALLGATE_METRICS_PORT, value: "9440"}
            - {name: CALLGATE_KEEP, value: 30d}
            - {name: CALLGATE_GRACE_S, value: "60"}
          ports:
            - {name: proxy, containerPort: 8440}
            - {name: metrics, containerPort: 9440}
          startupProbe:
            httpGet: {path: /readyz, port: proxy}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: proxy}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: proxy}
            timeoutSeconds: 5
          lifecycle:
            preStop:   # the Service goes on sending connections for a moment after a pod is told to stop
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: policy, mountPath: /etc/callgate, readOnly: true}   # no subPath, or edits would not arrive
      volumes:
        - {name: policy, configMap: {name: callgate-policy}}
---
apiVersion: v1
kind: Service
metadata:
  name: callgate
spec:
  selector: {app: callgate}
  ports:
    - {name: proxy, port: 8440, targetPort: proxy}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: callgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: callgate}
