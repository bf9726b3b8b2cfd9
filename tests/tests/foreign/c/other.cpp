#define OTHER
#include "namesakes.cpp"
