# The API's contract ships inside the binary, as a list of numbers: it is too long for one literal.
set(contract ${PROJECT_SOURCE_DIR}/docs/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${contract})
file(READ ${contract} contract_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," contract_bytes "${contract_bytes}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/src/generated/openapi.inc CONTENT "@contract_bytes@\n" @ONLY)
