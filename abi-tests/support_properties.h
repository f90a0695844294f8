/* Reading the properties and the lists of a dictionary, through the connection `head`. */
#ifndef SUPPORT_PROPERTIES_H
#define SUPPORT_PROPERTIES_H

#include "support.h"

#define TEXT_VALUE(text) (void *)(text), (UNSIGNED16)(strlen(text) + 1)
#define FLAG_VALUE(flag) &(UNSIGNED16){flag}, 2
#define LONG_VALUE(number) (void *)&(UNSIGNED32){number}, 4

/* These read a property into the variables below, and give its value. */
#define GET(size, function, ...) (length = (size), function(head, __VA_ARGS__, &buffer, &length))
#define GET_TEXT(...) (OK(GET(sizeof buffer, __VA_ARGS__)), CHECK_NUMBER(strlen(buffer.text) + 1, length), buffer.text)
#define GET_SHORT(...) (OK(GET(2, __VA_ARGS__)), buffer.wide[0])
#define GET_LONG(...) (OK(GET(4, __VA_ARGS__)), buffer.number)
#define NOT_SET(...) FAILS(AE_PROPERTY_NOT_SET, GET(sizeof buffer, __VA_ARGS__))

static ADSHANDLE head;
static UNSIGNED16 length;
static union {
    char text[1024];
    WCHAR wide[512];
    UNSIGNED32 number;
} buffer;

/* What a search finds, with a space after each name. */
static inline const char *found(UNSIGNED16 type, const char *parent) {
    const char *names = "";
    ADSHANDLE search = 0;
    length = sizeof buffer;
    UNSIGNED32 code = AdsDDFindFirstObject(head, type, U8(parent), U8(buffer.text), &length, &search);
    while (code == AE_SUCCESS) {
        CHECK_NUMBER(strlen(buffer.text) + 1, length);
        names = format("%s%s ", names, buffer.text);
        length = sizeof buffer;
        code = AdsDDFindNextObject(head, search, U8(buffer.text), &length);
    }
    FAILS(AE_NO_OBJECT_FOUND, code);
    OK(AdsDDFindClose(head, search));
    return names;
}

/* The first field of the first row. */
static inline const char *value_of(const char *text) {
    ADSHANDLE cursor = query(head, text);
    const char *value = get_text(cursor, (const char *)ADSFIELD(1));
    OK(AdsCloseTable(cursor));
    return value;
}

static inline int file_exists(const char *path) {
    FILE *file = fopen(path, "rb");
    return file && fclose(file) == 0;
}

#endif
