server:
  # Scripts cannot send sampling requests to the client.
  - tools-call-sampling
  # One of this scenario's five checks requires the deprecated enumNames; .ci/mcp requires the other four to pass.
  - elicitation-sep1330-enums
