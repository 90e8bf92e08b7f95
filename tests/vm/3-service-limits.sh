# shellcheck shell=bash source-path=SCRIPTDIR
# The limits of the service's jails.
source ./helpers

cli() { alice "$@"; }
profile() { echo "$1"; }

set_up() {
  start_service
  start_neighbour
}

test_a_memory_hog_is_killed() { memory_hog_is_killed; }
test_a_fork_bomb_is_ended() { fork_bomb_is_ended; }
test_a_disk_filler_is_ended() { disk_filler_is_ended; }
test_an_output_flood_is_ended() { output_flood_is_ended; }
test_time_and_idleness_run_out() { time_and_idleness_run_out; }
test_the_cpu_is_throttled() { cpu_is_throttled; }

test_the_units_were_not_disturbed() {
  same "$(systemctl show --property=NRestarts --value paddock paddock-launcher | xargs)" '0 0'
  cli rm -f neighbour
}
