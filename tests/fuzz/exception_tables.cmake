include(edits.cmake)
