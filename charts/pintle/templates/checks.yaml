{{- with include "pintle.check.all" . }}
{{- fail (printf "the values are wrong:%s" (replace "\n" "\n- " .)) }}
{{- end }}
