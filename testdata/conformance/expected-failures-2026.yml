server:
  # These scenarios require sampling or roots requests to the client, which scripts cannot send.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  - input-required-result-capability-check
  # Warning only: the scenario sends an unsolicited form response without requestState, and the server returns the form.
  - input-required-result-ignore-extra-params
