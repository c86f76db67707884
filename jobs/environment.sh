# What the recipes share: `new_environment MACHINE DIRECTORY` makes a virtual environment and activates it.
# Its `activate` also runs the `setup` of the machine's file, which must be the last key there.
jobs=$(dirname "${BASH_SOURCE[0]}")

new_environment() {
  local setup
  setup=$(sed -n '/^setup: |/,$s/^  //p' "$jobs/$1.yaml")
  eval "$setup"
  python3 -m venv "$2"
  printf '%s\n' "$setup" "$(cat "$2/bin/activate")" >"$2/bin/activate"
  source "$2/bin/activate"
}
