{{- /* It renders nothing. All that is wrong with the values is said at once. */ -}}
{{- $faults := list }}
{{- with .Values }}
  {{- if not (regexMatch "^https?://[^/?#@]+/?$" .publicUrl) }}
    {{- $faults = append $faults "Set publicUrl to the address that people will open, with no path, such as https://agents.example.org." }}
  {{- end }}
  {{- if not .image }}
    {{- $faults = append $faults "Set image to Rowhouse's image. Build it from deploy/Dockerfile, and push it to your registry." }}
  {{- end }}
  {{- if not .boxes.image }}
    {{- $faults = append $faults "Set boxes.image to the image that boxes run. deploy/box has a recipe for one." }}
  {{- end }}
  {{- if not .database.secret }}
    {{- $faults = append $faults "Set database.secret to the name of a Secret that has PostgreSQL's URL." }}
  {{- end }}
  {{- if not .database.peers }}
    {{- $faults = append $faults "Set database.peers to where PostgreSQL is, such as [{ipBlock: {cidr: 10.0.5.0/24}}]. Edges can reach nothing that is not named." }}
  {{- end }}
  {{- if not (hasPrefix "s3://" .objects.url) }}
    {{- $faults = append $faults "Set objects.url to a bucket that all edges share, such as s3://rowhouse/prod." }}
  {{- end }}
  {{- if not .objects.secret }}
    {{- $faults = append $faults "Set objects.secret to the name of a Secret that has the object store's keys." }}
  {{- end }}
  {{- if not .objects.peers }}
    {{- $faults = append $faults "Set objects.peers to where the object store is, such as [{ipBlock: {cidr: 10.0.6.0/24}}]. Edges can reach nothing that is not named." }}
  {{- end }}
{{- end }}
{{- if and .Values.watcher.otlp.endpoint (not .Values.watcher.otlp.peers) }}
  {{- $faults = append $faults "Set watcher.otlp.peers to where the OTLP receiver is, as the `to` of a NetworkPolicy." }}
{{- end }}
{{- if eq (include "rowhouse.boxNamespace" .) .Release.Namespace }}
  {{- $faults = append $faults "Set boxes.namespace to another namespace than the release's. The orchestrator makes pods there, and could so read the master key." }}
{{- end }}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,39}$" .Release.Name) }}
  {{- $faults = append $faults "Give the release a name of at most 40 letters, digits and hyphens that starts with a letter. Its Services are named after it." }}
{{- end }}
{{- if $faults }}
  {{- fail (printf "\n\n%s" (join "\n" $faults)) }}
{{- end }}
