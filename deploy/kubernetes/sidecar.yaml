# callgate beside each agent. Only the pod can reach the proxy; probes and Prometheus use the metrics port.
# Needs Kubernetes 1.29 or later, where an init container can keep running. Put in your own two images.
apiVersion: v1
kind: ConfigMap
metadata:
  name: agent-policy
data:
  policy.yaml: |
    version: 1
    tools:
      "refund_*": {sensitive: true}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9440"}
    spec:
      terminationGracePeriodSeconds: 60
      securityContext: {fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      initContainers:
        - name: callgate
          image: registry.example.com/callgate:0.1.0
          restartPolicy: Always   # starts before the agent and stops after it
          env:
            - {name: CALLGATE_UPSTREAM, value: "https://api.openai.com/v1"}
            - {name: CALLGATE_POLICY, value: /etc/callgate/policy.yaml}
            - {name: CALLGATE_HOST, value: 127.0.0.1}
            - {name: CALLGATE_METRICS_HOST, value: 0.0.0.0}
            - {name: CALLGATE_METRICS_PORT, value: "9440"}
            - {name: CALLGATE_KEEP, value: 7d}
          ports:
            - {name: metrics, containerPort: 9440}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: policy, mountPath: /etc/callgate, readOnly: true}   # no subPath, or edits would not arrive
            - {name: recording, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      containers:
        - name: agent
          image: registry.example.com/agent:1.0.0
          env:
            - {name: OPENAI_BASE_URL, value: "http://127.0.0.1:8440/v1"}
      volumes:
        - {name: policy, configMap: {name: agent-policy}}
        - {name: recording, emptyDir: {}}   # goes with the pod; set CALLGATE_DB to PostgreSQL to keep it
        - {name: scratch, emptyDir: {}}
