# The Relay wheel that `make relay` sets up: XuanTie's fork of TVM 0.16.
python: .venv-relay/bin/python
