# shellcheck shell=bash source-path=SCRIPTDIR
# The package, just after `dpkg --install`.
source ./helpers

set_up() { :; }

test_nothing_is_enabled_or_started() {
  expect 3 systemctl is-active "${units[@]}"
  same "$(systemctl is-enabled paddock.socket paddock.service | xargs)" 'disabled disabled'
  id paddock
}

test_systemd_accepts_the_units() {
  expect 0 systemd-analyze verify --man=no "${units[@]}"
  same "$output" ''
}

test_the_manual_and_completions_are_there() {
  ls /usr/share/{man/man1/paddock.1*,bash-completion/completions/paddock} \
    /usr/share/{zsh/vendor-completions/_paddock,fish/vendor_completions.d/paddock.fish}
}

test_the_apparmor_profile_is_activated_only_with_abi_4() {
  local active=/etc/apparmor.d/paddock configure=(/var/lib/dpkg/info/paddock.postinst configure)
  test ! -e $active
  mkdir -p /etc/apparmor.d/abi
  touch /etc/apparmor.d/abi/4.0
  "${configure[@]}"
  grep '^profile paddock "/usr/bin/paddock"' $active

  rm $active
  echo '# edited' >$active
  "${configure[@]}"
  same "$(<$active)" '# edited'
  rm $active /etc/apparmor.d/abi/4.0
}
