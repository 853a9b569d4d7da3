// The view library. Whatever goes into an html`` template stays text.
export {
  html, render, useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState,
} from "../vendor/htm-preact.js";
