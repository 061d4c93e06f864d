# Run as a script: writes OUTPUT, which defines the fingerprint of MODEL and of the files named in LIST (relative to ROOT).
file(STRINGS ${LIST} names)
set(summary "")
foreach(name IN LISTS names)
  file(SHA256 ${ROOT}/${name} hash)
  string(APPEND summary "${name} ${hash}\n")
endforeach()
string(SHA256 fingerprint "${summary}")
string(SUBSTRING ${fingerprint} 0 16 fingerprint)
file(WRITE ${OUTPUT} "#include \"campaign/build.hpp\"

std::string_view troupe::build_version() { return \"${VERSION}\"; }
std::string_view troupe::build_fingerprint() { return \"m${MODEL}_${fingerprint}\"; }
")
