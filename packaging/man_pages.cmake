# Writes a page for each program in PROGRAMS, and for each command of awaitscope, into man1.
set(here ${CMAKE_CURRENT_LIST_DIR})
file(REMOVE_RECURSE man1)
file(MAKE_DIRECTORY man1)

function(write_page page summary command)
  execute_process(
    COMMAND ${HELP2MAN} --no-info --name ${summary} --manual awaitscope
            --source "awaitscope ${VERSION}" --version-string ${VERSION}
            --include ${here}/every_page.h2m --opt-include ${here}/${page}.h2m
            --help-option "${command} --help" ${ARGN}
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  # help2man names a page after the program, and knows nothing of commands.
  string(TOUPPER ${page} title)
  string(REGEX REPLACE "\n\\.TH [^ ]+" "\n.TH ${title}" text "${text}")
  string(REGEX REPLACE "\n\\.SH NAME\n[^ ]+" "\n.SH NAME\n${page}" text "${text}")
  file(WRITE man1/${page}.1 "${text}")
  execute_process(COMMAND gzip -9 --no-name man1/${page}.1 COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(ENV{PATH} ${PROGRAMS}:$ENV{PATH})
# One line for each option and command.
set(ENV{ARGP_HELP_FMT} rmargin=1000,no-dup-args-note,header-col=0)
write_page(awaitscope-cc "compile C with async functions" "" awaitscope-cc)
write_page(awaitscope-dwarfgen "describe coroutine frames as DWARF" "" awaitscope-dwarfgen)
execute_process(COMMAND awaitscope --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE ";" "," help "${help}")
string(REGEX MATCHALL "\n  [a-z]+  +[^\n]+" rows "${help}")
foreach(row IN LISTS rows)
  string(REGEX MATCH "([a-z]+) +(.+)" row "${row}")
  # The options of that command are gdb's own.
  if(NOT CMAKE_MATCH_1 STREQUAL gdb)
    write_page(awaitscope-${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" ${CMAKE_MATCH_1} awaitscope)
  endif()
endforeach()
write_page(awaitscope "backtraces for stackless coroutines" "" awaitscope)
