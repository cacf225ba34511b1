{{- define "rowhouse.broker.env" -}}
- { name: ROWHOUSE_OWN_ADDRESS, value: "$(POD_IP):7421" }
- { name: ROWHOUSE_LINK_LISTEN, value: "0.0.0.0:7422" }
- { name: ROWHOUSE_EDGE_ADDRESS, value: "{{ include "rowhouse.host" (list . "edge") }}:7421" }
{{- end }}

{{- define "rowhouse.broker.listening" -}}
ports:
  - { name: internal, containerPort: 7421 }
  - { name: watch, containerPort: 7425 }
  - { name: link, containerPort: 7422 }
{{ include "rowhouse.probes" "tcpSocket: { port: internal }" }}
{{ include "rowhouse.drain" . }}
{{- end }}

{{- $broker := list . "broker" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "rowhouse.metadata" $broker | nindent 2 }}
spec:
  replicas: {{ .Values.broker.replicas }}
  serviceName: {{ .Release.Name }}-broker
  # They start together. An update still replaces one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "rowhouse.selector" $broker | nindent 6 }}
  template:
    {{- include "rowhouse.service" $broker | nindent 4 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.broker.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.broker.storageSize }} }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "rowhouse.metadata" $broker | nindent 2 }}
spec:
  selector:
    {{- include "rowhouse.selector" $broker | nindent 4 }}
  ports:
    - { name: internal, port: 7421 }
    - { name: link, port: 7422 }
---
{{ include "rowhouse.disruptionBudget" $broker }}
