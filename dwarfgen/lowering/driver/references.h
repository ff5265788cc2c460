/// Lets a debugger print a variable that lies in a frame.
///
/// The lowering gives such a variable's name to a pointer, whose type is a typedef with an
/// alignment of 2. In an object's debug info, this turns those typedefs into references.
#ifndef LOWERING_DRIVER_REFERENCES_H
#define LOWERING_DRIVER_REFERENCES_H

/// Where the debug info is compressed, split or absent, the pointers stay as they are.
void turn_pointers_into_references(const char *object);

#endif
