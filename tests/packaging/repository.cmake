# Commits the library's files, as they are now, to a scratch repository. SOURCE need not be a git
# checkout. The history is kept between runs, so that a clone rebuilds only what has changed.
# Takes GIT, SOURCE, LAYERS (joined by |) and REPOSITORY.

# Neither the user's settings nor a hook that runs the tests may steer these commands.
set(ENV{GIT_CONFIG_GLOBAL} /dev/null)
set(ENV{GIT_CONFIG_NOSYSTEM} 1)
set(ENV{GIT_INDEX_FILE} ${REPOSITORY}/index)
set(ENV{GIT_DIR} ${REPOSITORY})
unset(ENV{GIT_WORK_TREE})

function(git)
  execute_process(COMMAND ${GIT} -c user.name=test -c user.email=test@example.invalid ${ARGN}
                  WORKING_DIRECTORY ${SOURCE} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

string(REPLACE "|" ";" layers "${LAYERS}")
git(-c init.defaultBranch=main init --quiet --bare)
git(--work-tree=. add --all -- CMakeLists.txt cmake ${layers})
git(--work-tree=. commit --quiet --allow-empty --message "The working tree")
